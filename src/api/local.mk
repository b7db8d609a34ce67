src_libcore_la_SOURCES += \
    src/api/collectives.c src/api/export_env.c src/api/groups.c src/api/internal.c \
    src/api/find_senders.c src/api/memory.c src/api/patterns.c \
    src/api/internal.h src/api/introspection.c src/api/lifetime.c src/api/messages.c \
    src/api/halos.c src/api/plans.c src/api/when.c
