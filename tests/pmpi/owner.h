#ifndef TESTS_PMPI_OWNER_H
#define TESTS_PMPI_OWNER_H

void owner_start(void);

#endif
