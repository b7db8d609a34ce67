#include "pmpi/watch/standing.h"

#include "base/clock.h"
#include "pmpi/datatypes.h"

#include <stdio.h>
#include <string.h>

/* After this many ticks a thread has been asked for its pending requests, and has had time to
 * answer. */
static const double ticks_to_settle = 2.5;

/* ---- One operation ---- */

static void add_data(struct text *text, const struct operation *operation)
{
    const char *type = datatype_name(datatype_number(operation->type));
    if (operation->type)
        text_add(text, "%lld of %s, ", (long long)operation->count, type ? type : "a derived type");
    else if (operation->count)
        text_add(text, "%lld elements, ", (long long)operation->count);
}

static void add_end(struct text *text, const struct operation *operation, enum side side)
{
    const int peer = operation->peers[side], tag = operation->tags[side];
    if (peer == MPI_ANY_SOURCE) {
        text_add(text, "from MPI_ANY_SOURCE");
    } else {
        const int world_rank = members_at(context_peers(operation->context), peer);
        text_add(text, "%s rank %d", side == SEND ? "to" : "from", peer);
        if (world_rank == MPI_UNDEFINED)
            text_add(text, " of another job");
        else if (world_rank != peer)
            text_add(text, " = world rank %d", world_rank);
    }
    if (side == RECV && tag == MPI_ANY_TAG)
        text_add(text, ", MPI_ANY_TAG, ");
    else
        text_add(text, ", tag %d, ", tag);
}

/* "MPI_Irecv (10 of MPI_INT, from rank 2, tag 0) on "rows"". A collective ignores `side`. */
static void add_operation(struct text *text, const struct operation *operation, enum side side)
{
    char buffer[WORDS_CAPACITY];
    struct text arguments = TEXT_OVER(buffer);
    add_data(&arguments, operation);
    if (function_is_message(operation->function))
        add_end(&arguments, operation, side);
    else if (call_shapes[operation->function->kind].is_rooted && operation->root >= 0)
        text_add(&arguments, "root %d, ", operation->root);
    else if (has_trait(operation->function, ANY_PEER) && operation->root >= 0)
        text_add(&arguments, "target %d, ", operation->root);
    text_add(text, "%s", operation->function->name);
    if (arguments.length > 0)
        text_add(text, " (%.*s)", (int)arguments.length - 2, buffer);
    if (!has_trait(operation->function, NO_COMM))
        text_add(text, " on \"%s\"", operation->context->name);
}

static double bytes_of(const struct operation *operation)
{
    const bool is_per_rank = call_shapes[operation->function->kind].has_block_per_rank;
    return (double)operation_bytes(operation) * (is_per_rank ? operation->context->local.size : 1);
}

static void add_awaited(struct standing *standing, const char *lead,
                        const struct pending_operation *pending, enum side side)
{
    const struct operation *operation = &pending->operation;
    const struct members *peers = context_peers(operation->context);
    struct awaited_ranks awaited = {.context = operation->context_id,
                                    .bytes = bytes_of(operation),
                                    .stray_sender = MPI_UNDEFINED};
    if (function_is_message(operation->function)) {
        awaited.kind = operation->peers[side] == MPI_ANY_SOURCE ? AWAITS_ANY_RANK : AWAITS_RANK;
        awaited.rank = members_at(peers, operation->peers[side]);
    } else if (has_trait(operation->function, ANY_PEER)) {
        awaited.kind = AWAITS_ANY_RANK;
        awaited.rank = members_at(peers, operation->root);
        awaited.context = WORLD_CONTEXT;
    } else {
        awaited.kind = AWAITS_COLLECTIVE;
        awaited.sequence = operation->sequence;
        awaited.function = text_hash(operation->function->name);
        awaited.needs_progress = gives_request(operation->function) || !operation->sequence;
    }
    /* A receive's count is only its capacity, and programs often give that generously. */
    if (function_is_message(operation->function) && side == RECV)
        awaited.bytes /= 10;
    if (pending->has_stray && side == RECV) {
        awaited.stray_sender = members_at(peers, pending->stray_source);
        awaited.stray_tag = pending->stray_tag;
        awaited.wanted_tag = operation->tags[RECV];
    }
    struct text words = TEXT_OVER(awaited.words);
    text_add(&words, "%s", lead);
    add_operation(&words, operation, side);
    standing->awaited[standing->awaited_count++] = awaited;
}

static void add_pending(struct standing *standing, const char *lead,
                        const struct pending_operation *pending)
{
    const struct operation *operation = &pending->operation;
    if (!operation->function || !operation_context(operation))
        return;
    for (int side = RECV; side >= SEND && standing->awaited_count < MAX_PENDING; side--)
        if (function_is_message(operation->function) ? operation->peers[side] != MPI_PROC_NULL
                                                     : side == RECV)
            add_awaited(standing, lead, pending, (enum side)side);
}

/* ---- One thread ---- */

static void add_all_pending(struct standing *standing, const char *verb,
                            const struct pending *pending)
{
    for (int i = 0; i < pending->count; i++) {
        char lead[64];
        struct text text = TEXT_OVER(lead);
        text_add(&text, "%s ", verb);
        if (pending->at[i].operation.function != pending->function)
            text_add(&text, "%s for ", pending->function->name);
        add_pending(standing, lead, &pending->at[i]);
    }
    if (!pending->is_partial || standing->awaited_count == 0)
        return;
    struct awaited_ranks *last =
        &standing->awaited[standing->awaited_count - (standing->awaited_count == MAX_PENDING)];
    *last = (struct awaited_ranks){AWAITS_ANY_RANK, MPI_UNDEFINED, .context = WORLD_CONTEXT,
                                   .stray_sender = MPI_UNDEFINED};
    snprintf(last->words, sizeof last->words, "%s %s for one of many requests", verb,
             pending->function->name);
    standing->awaited_count = (int)(last - standing->awaited) + 1;
}

static enum posture describe_thread(struct standing *standing, struct activity *activity,
                                    double tick, struct text *words, const void **site)
{
    pthread_mutex_lock(&activity->lock);
    const struct pending pending = activity->pending;
    pthread_mutex_unlock(&activity->lock);
    const struct operation operation = activity_operation(activity);
    const uint64_t state = activity->state;
    const char *name = operation.function ? operation.function->name : "MPI_Init";
    const bool has_told = pending.function && pending.state == state;
    *site = activity->site;
    standing->progress += state;
    standing->is_finalizing = standing->is_finalizing || operation.function == &finalize_function;

    /* The operation may be a mix of two calls, so only the function is used. */
    if (state != activity->seen_state) {
        text_add(words, "busy with other calls, the latest being %s", name);
        return NOT_WAITING;
    }
    const bool is_settled = activity->seconds >= ticks_to_settle * tick;
    if (state & INSIDE) {
        text_add(words, is_settled ? "inside %s" : "busy with other calls, the latest being %s",
                 name);
        if (has_told)
            add_all_pending(standing, "inside", &pending);
        else if (operation.function && !has_trait(operation.function, TELLS))
            add_pending(standing, "inside ", &(struct pending_operation){.operation = operation});
        return is_settled ? WAITING : NOT_WAITING;
    }
    if (has_told && clock_seconds() < pending.time + ticks_to_settle * tick) {
        *site = pending.site;
        text_add(words, "polling with %s", pending.function->name);
        add_all_pending(standing, "polling with", &pending);
        return UNCERTAIN;
    }
    text_add(words, "outside MPI since %s", name);
    return NOT_WAITING;
}

/* ---- The rank ---- */

void standing_describe(struct standing *standing, uint64_t context_id, double tick)
{
    *standing = (struct standing){.has_threads = layer.has_threads, .seconds = 1e9};
    bool has[NOT_WAITING + 1] = {false};
    enum posture shown = WAITING;
    const void *shown_site = NULL;
    int threads = 0;
    contexts_lock();
    const struct context *context = context_find(context_id);
    standing->collectives = context ? context->collectives : 0;
    for (struct activity *each = &first_activity; each; each = each->next) {
        if (!each->has_thread)
            continue;
        char buffer[WORDS_CAPACITY];
        struct text words = TEXT_OVER(buffer);
        const void *site = NULL;
        threads++;
        const enum posture posture = describe_thread(standing, each, tick, &words, &site);
        shown_site = posture >= shown ? site : shown_site;
        has[posture] = true;
        standing->seconds = each->seconds < standing->seconds ? each->seconds : standing->seconds;
        if (posture >= shown)
            memcpy(standing->words, buffer, words.length + 1);
        shown = posture > shown ? posture : shown;
    }
    contexts_unlock();
    if (threads == 1 || standing->awaited_count == 0)
        standing->site = code_address_in(0, shown_site);
    standing->posture = !has[WAITING] && !has[UNCERTAIN]                  ? NOT_WAITING
                        : shown == WAITING && standing->awaited_count > 0 ? WAITING
                                                                          : UNCERTAIN;
}
