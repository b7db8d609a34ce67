#pragma once

/* Monotonic, and the same for all processes of a node. */
double clock_seconds(void);

/* The processor time that this thread has used. */
double clock_thread_seconds(void);

void clock_sleep(double seconds);
