/* make-machine SHAPE ALLOWED_CPUS|all [NUMA=BUS_ID]... prints a machine's XML. */
#include "place/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    struct machine_gpu gpus[16];
    const int count = argc - 3;
    if (count < 0 || count > 16)
        return EXIT_FAILURE;
    for (int gpu = 0; gpu < count; gpu++)
        if (sscanf(argv[3 + gpu], "%d=%15s", &gpus[gpu].numa, gpus[gpu].bus_id) != 2)
            return EXIT_FAILURE;
    char *xml = machine_xml(argv[1], strcmp(argv[2], "all") == 0 ? NULL : argv[2], gpus, count);
    fputs(xml, stdout);
    free(xml);
    return EXIT_SUCCESS;
}
