/* Prints a line through stdio, with no flush, and dies. */
#include <signal.h>
#include <stdio.h>

int main(void)
{
    puts("last words");
    return raise(SIGKILL);
}
