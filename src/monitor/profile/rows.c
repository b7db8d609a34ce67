#include "monitor/profile/rows.h"

#include "base/buffer.h"
#include "base/wait.h"

#include <string.h>

static int by_site_and_class(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    const int modules = strcmp(a->address.module, b->address.module);
    return modules                                  ? modules
           : a->address.offset != b->address.offset ? COMPARE(a->address.offset, b->address.offset)
                                                    : memcmp(&a->class, &b->class, sizeof a->class);
}

static void sort_and_merge(struct rows *rows)
{
    qsort(rows->at, (size_t)rows->count, sizeof *rows->at, by_site_and_class);
    int kept = 0;
    for (int i = 0; i < rows->count; i++) {
        if (kept > 0 && by_site_and_class(&rows->at[kept - 1], &rows->at[i]) == 0)
            tally_add(&rows->at[kept - 1].tally, &rows->at[i].tally);
        else
            rows->at[kept++] = rows->at[i];
    }
    rows->count = kept;
}

/* Even an empty list gets memory, so that NULL always means a failure. */
static cohort_status make_room(struct rows *rows, int count)
{
    const size_t bytes = ((size_t)count + 1) * sizeof *rows->at;
    struct row *grown = realloc(rows->at, bytes);
    if (!grown)
        return fail_for_memory(bytes);
    rows->at = grown;
    return COHORT_OK;
}

cohort_status rows_of_table(struct rows *rows, const struct table *table)
{
    TRY(make_room(rows, table ? table->used + 1 : 0));
    char *map = table ? memory_map_read(0) : NULL;
    for (size_t i = 0; table && i < COUNT_OF(table->entries); i++) {
        const struct table_entry *entry = &table->entries[i];
        if (entry->name)
            rows->at[rows->count++] =
                (struct row){code_address_of(map, entry->site), entry->class, entry->tally, 0};
    }
    free(map);
    sort_and_merge(rows);
    return COHORT_OK;
}

static int bytes_of(int count)
{
    return count * (int)sizeof(struct row);
}

static cohort_status receive(struct rows *sum, int source, MPI_Comm comm)
{
    MPI_Status status;
    int bytes = 0;
    TRY_MPI(MPI_Probe, source, TAG_PROFILE, comm, &status);
    PMPI_Get_count(&status, MPI_BYTE, &bytes);
    const int count = bytes / bytes_of(1);
    TRY(make_room(sum, sum->count + count));
    TRY_MPI(MPI_Recv, sum->at + sum->count, bytes, MPI_BYTE, source, TAG_PROFILE, comm,
            MPI_STATUS_IGNORE);
    sum->count += count;
    sort_and_merge(sum);
    return COHORT_OK;
}

/* Along a binomial tree. */
cohort_status rows_reduce(const struct rows *own, struct rows *sum, MPI_Comm comm)
{
    int rank = 0, size = 0;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    TRY(make_room(sum, own->count));
    memcpy(sum->at, own->at, (size_t)bytes_of(sum->count = own->count));
    for (int distance = 1; distance < size; distance *= 2) {
        if (rank & distance)
            return CALL_MPI(MPI_Send, sum->at, bytes_of(sum->count), MPI_BYTE, rank - distance,
                            TAG_PROFILE, comm);
        if (rank + distance < size)
            TRY(receive(sum, rank + distance, comm));
    }
    return COHORT_OK;
}

cohort_status rows_broadcast(struct rows *rows, MPI_Comm comm)
{
    TRY_MPI(MPI_Bcast, &rows->count, 1, MPI_INT, 0, comm);
    TRY(error_agree(make_room(rows, rows->count), comm));
    return CALL_MPI(MPI_Bcast, rows->at, bytes_of(rows->count), MPI_BYTE, 0, comm);
}

const struct row *rows_find(const struct rows *rows, const struct row *like)
{
    return bsearch(like, rows->at, (size_t)rows->count, sizeof *rows->at, by_site_and_class);
}
