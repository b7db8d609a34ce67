NODES_TESTS = tests/nodes/reports.test tests/nodes/results.test
TESTS += $(NODES_TESTS)
EXTRA_DIST += $(NODES_TESTS) tests/nodes/common.sh
