#include "base/host_memory.h"

#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

struct host_memory host_memory;

/* The first object is the program, and its last segment has its variables. */
static int note_program(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < object->dlpi_phnum; i++)
        if (object->dlpi_phdr[i].p_type == PT_LOAD)
            host_memory.program = (struct address_range){
                object->dlpi_addr + object->dlpi_phdr[i].p_vaddr, object->dlpi_phdr[i].p_memsz};
    return 1;
}

/* As early as can be, since the heap only grows from here. */
__attribute__((constructor)) static void note_ranges(void)
{
    host_memory.heap = (uintptr_t)sbrk(0);
    /* Linux keeps 128 MiB or more free below the top of the stack, where it puts these bytes. */
    enum { STACK_BYTES = 8 << 20 };
    host_memory.stack = (struct address_range){getauxval(AT_RANDOM) - STACK_BYTES, STACK_BYTES};
    dl_iterate_phdr(note_program, NULL);
}

bool host_memory_is_sure(const void *data)
{
    if (host_memory_is_known(data))
        return true;
    const uintptr_t end = (uintptr_t)sbrk(0);
    /* The heap may shrink again, but CUDA never maps memory this near to its start. */
    const uintptr_t bytes =
        end > host_memory.heap ? min_size(end - host_memory.heap, UINT32_MAX) : 0;
    if (bytes != atomic_load_explicit(&host_memory.heap_bytes, memory_order_relaxed))
        host_memory.heap_bytes = bytes;
    return host_memory_is_known(data);
}
