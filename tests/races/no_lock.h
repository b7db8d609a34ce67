/* Takes the locks out of the file that it is put in front of. */
#include <pthread.h>

#define pthread_mutex_lock(mutex) ((void)(mutex))
#define pthread_mutex_unlock(mutex) ((void)(mutex))
