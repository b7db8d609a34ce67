#include "fortran/binding.h"

#include <alloca.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct temporary {
    struct temporary *next;
    bool is_result;
    struct section destination; /* of a result */
    _Alignas(max_align_t) char data[];
};

_Thread_local const void *binding_site;

const void *cohort_fortran_site(const void *site)
{
    return binding_site ? binding_site : site;
}

void binding_begin(struct binding *call, cohort_group *const *group,
                   struct fortran_request *request, address stream, cohort_plan **plan, int *stat)
{
    call->request = request;
    call->stream = stream;
    call->plan = plan;
    call->stat = stat;
    call->rank = group ? cohort_rank(*group) : -1;
    /* The C call refuses a null group. */
    call->size = group && *group ? (size_t)cohort_size(*group) : 1;
    call->temporaries = NULL;
    call->refusal.status = COHORT_OK;
    if (request)
        *request = (struct fortran_request){NULL, NULL};
    if (request && stream)
        binding_refuse(call, "both request and stream are present; pass at most one");
}

void binding_refuse(struct binding *call, const char *format, ...)
{
    if (call->refusal.status != COHORT_OK)
        return;
    call->refusal.status = COHORT_ERR_ARGUMENT;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(call->refusal.text, sizeof call->refusal.text, format, arguments);
    va_end(arguments);
}

void *binding_allocate(struct binding *call, size_t bytes)
{
    if (call->refusal.status != COHORT_OK)
        return NULL;
    struct temporary *temporary = malloc(sizeof *temporary + bytes);
    if (!temporary) {
        binding_refuse(call, "could not allocate %zu bytes to copy an argument", bytes);
        call->refusal.status = COHORT_ERR_MEMORY;
        return NULL;
    }
    temporary->next = call->temporaries;
    temporary->is_result = false;
    call->temporaries = temporary;
    return temporary->data;
}

void *binding_buffer(struct binding *call, const char *name, const struct section *section,
                     unsigned access)
{
    if (section->flaw)
        binding_refuse(call, "%s %s", name, section->flaw);
    const bool may_vanish = call->request && (access & SHORT_LIVED) && section->count > 0;
    if (!access || (section->axis_count == 0 && !may_vanish))
        return section->first;
    if (call->stream)
        binding_refuse(
            call, "%s is not contiguous, but a call on a stream needs a contiguous array", name);
    if (call->plan)
        binding_refuse(call, "%s is not contiguous, but a plan needs a contiguous array", name);

    void *packed = binding_allocate(call, section->count * section->element_bytes);
    if (packed && (access & READS))
        section_pack(section, packed);
    if (packed && (access & WRITES)) {
        call->temporaries->is_result = true;
        call->temporaries->destination = *section;
    }
    return packed;
}

size_t binding_count(struct binding *call, const char *name, array count)
{
    int64_t value = 0;
    if (count->rank != 0 || !array_read_integer(count, 0, &value))
        binding_refuse(call, "%s is not an integer scalar", name);
    else if (value < 0)
        binding_refuse(call, "%s is %" PRId64 "; it cannot be negative", name, value);
    return (size_t)value;
}

const size_t *binding_counts(struct binding *call, const char *name, array counts)
{
    if (!counts)
        return NULL;
    if (counts->rank != 1 || !counts->base_addr || counts->dim[0].extent < 0)
        binding_refuse(call, "%s is not a one-dimensional array of known size", name);
    else if ((size_t)counts->dim[0].extent != call->size)
        binding_refuse(call, "size(%s) is %td, but the group has %zu ranks", name,
                       counts->dim[0].extent, call->size);

    size_t *values = binding_allocate(call, call->size * sizeof *values);
    for (size_t rank = 0; values && rank < call->size; rank++) {
        int64_t value = 0;
        if (!array_read_integer(counts, rank, &value))
            binding_refuse(call, "%s is not an integer array", name);
        else if (value < 0)
            binding_refuse(call, "%s has %" PRId64 " for rank %zu; it cannot be negative", name,
                           value, rank);
        values[rank] = (size_t)value;
    }
    return values;
}

cohort_when binding_when(struct binding *call)
{
    call->refusal.is_planned = call->plan != NULL;
    if (call->refusal.status != COHORT_OK)
        return when_refused(&call->refusal);
    if (call->plan)
        return cohort_planned(call->plan);
    if (call->request)
        return cohort_later(&call->request->handle);
    return call->stream ? cohort_on_stream(*call->stream) : cohort_now();
}

struct list binding_list(const struct binding *call, const void *items, ptrdiff_t count)
{
    return call->refusal.status == COHORT_OK ? (struct list){items, count}
                                             : (struct list){&call->refusal, COUNT_REFUSED};
}

static void release(struct temporary **temporaries, cohort_status status)
{
    while (*temporaries) {
        struct temporary *temporary = *temporaries;
        if (temporary->is_result && status == COHORT_OK)
            section_unpack(&temporary->destination, temporary->data);
        *temporaries = temporary->next;
        free(temporary);
    }
}

void binding_end(struct binding *call, cohort_status status)
{
    if (call->request && call->request->handle)
        call->request->temporaries = call->temporaries;
    else
        release(&call->temporaries, status);
    cohort_fortran_settle(status, call->stat);
}

static void end_if_done(struct fortran_request *request, cohort_status status, int *stat)
{
    if (!request->handle)
        release(&request->temporaries, status);
    cohort_fortran_settle(status, stat);
}

FORTRAN_ENTRY(void, wait, struct fortran_request *request, int *stat)
{
    NOTE_SITE();
    end_if_done(request, cohort_wait(&request->handle), stat);
}

FORTRAN_ENTRY(int, test, struct fortran_request *request, int *stat)
{
    int done = 0;
    end_if_done(request, cohort_test(&request->handle, &done), stat);
    return done;
}

/* For all, or with an `index` for any. The C call does not tell whose call has failed. */
static cohort_status wait_for_several(array requests, int *index)
{
    const int count = list_length(requests);
    cohort_request **handles = alloca(((size_t)count + 1) * sizeof(cohort_request *));
    for (int i = 0; i < count; i++)
        handles[i] = ((const struct fortran_request *)list_item(requests, i))->handle;
    const cohort_status status =
        index ? cohort_wait_any(handles, count, index) : cohort_wait_all(handles, count);
    for (int i = 0; i < count; i++) {
        struct fortran_request *request = (struct fortran_request *)list_item(requests, i);
        if (!(request->handle = handles[i]))
            release(&request->temporaries, COHORT_OK);
    }
    return status;
}

FORTRAN_ENTRY(void, wait_all, array requests, int *stat)
{
    NOTE_SITE();
    cohort_fortran_settle(wait_for_several(requests, NULL), stat);
}

FORTRAN_ENTRY(void, wait_any, array requests, int *index, int *stat)
{
    NOTE_SITE();
    const cohort_status status = wait_for_several(requests, index);
    *index = *index >= 0 ? *index + 1 : MPI_UNDEFINED;
    cohort_fortran_settle(status, stat);
}

FORTRAN_CALL(plan_run, cohort_plan *const *plan, WHEN_ARGUMENTS)
{
    BEGIN_ON(call, NULL);
    binding_end(&call, cohort_plan_run(*plan, binding_when(&call)));
}

void cohort_fortran_settle(cohort_status status, int *stat)
{
    binding_site = NULL;
    if (stat)
        *stat = (int)status;
    if (stat || status == COHORT_OK)
        return;
    fprintf(stderr, "%s\n  The job ends, because the Fortran call has no stat argument.\n",
            cohort_last_error());
    int started = 0, ended = 0;
    PMPI_Initialized(&started);
    PMPI_Finalized(&ended);
    if (started && !ended)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}
