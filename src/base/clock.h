#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

/* Monotonic, and the same for all processes of a node. */
double clock_seconds(void);
void clock_sleep(double seconds);

#endif
