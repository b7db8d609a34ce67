include src/tools/bench/local.mk
include src/tools/info/local.mk
include src/tools/run/local.mk
