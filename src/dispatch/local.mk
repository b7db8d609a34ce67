src_libcore_la_SOURCES += \
    src/dispatch/agreement.c src/dispatch/agreement.h src/dispatch/count.c src/dispatch/count.h \
    src/dispatch/exact_sum.c src/dispatch/exchange.c src/dispatch/exchange.h \
    src/dispatch/locate.h src/dispatch/on_nccl.h src/dispatch/plan.h \
    src/dispatch/planner.c src/dispatch/planner.h \
    src/dispatch/requests.c src/dispatch/requests.h src/dispatch/run.c src/dispatch/run.h \
    src/dispatch/senders.c src/dispatch/senders.h \
    src/dispatch/validate.c src/dispatch/validate.h src/dispatch/wait_many.c \
    src/dispatch/wait_stream.c src/dispatch/wait_stream.h

include src/dispatch/halo/local.mk
include src/dispatch/persistent/local.mk
