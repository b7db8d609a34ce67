EXTRA_DIST += tests/messages/messages.test tests/messages/races.c
if HAVE_CUNIT
TESTS += tests/messages/messages.test
check_PROGRAMS += tests/messages/links tests/messages/offers
tests_messages_offers_CPPFLAGS = $(TEST_CPPFLAGS)
tests_messages_offers_LDADD = $(TRIAL_LIBS)
tests_messages_links_CPPFLAGS = $(TEST_CPPFLAGS)
tests_messages_links_LDADD = $(TRIAL_LIBS)
endif
