TESTS += tests/profile/page.test
EXTRA_DIST += tests/profile/page.test tests/profile/page.py
