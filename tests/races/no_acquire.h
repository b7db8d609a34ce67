/* Takes the acquires out of the file that it is put in front of. */
#include <stdatomic.h>

#define memory_order_acquire memory_order_relaxed
