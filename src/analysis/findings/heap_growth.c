// heap-growth: more and more objects stay alive.
//
// Two snapshots settle it, and name the field. Without them there are the sizes that collections leave behind, in
// which old garbage looks alive until a full collection has run.
#include "analysis/findings/rule.h"

// From full collection to full collection.
#define CONFIRMED_BYTES (4.0 * MIB)
#define CONFIRMED_SHARE 0.1
// Where no full collection has confirmed it.
#define UNCONFIRMED_BYTES (12.0 * MIB)
#define UNCONFIRMED_SHARE 0.25
// In one snapshot, a pile of this size is worth a note.
#define LARGE_PILE (50.0 * MIB)
// At this rate, a gigabyte goes within minutes.
#define CRITICAL_RATE (5.0 * MIB)

#define SYMPTOMS (SYMPTOM(MEMORY_LIMIT) | SYMPTOM(LONG_GC_PAUSES))
#define ADVICE \
    "Remove entries when they are done with, give a cache a size limit or an expiry, and unsubscribe from events."

static void check_snapshots(struct exam *exam, struct chart *chart)
{
    const struct heap_facts *heap = &chart->heap;
    const struct holding *growing = &heap->growing;
    double growth = heap->bytes - heap->first_bytes, rate = share_of(growth, heap->seconds);
    // What has only moved from one holder to another has not grown.
    if (growing->bytes < HEAP_LEAKED_BYTES || growth < growing->bytes / 2 || growth < heap->first_bytes / 100) {
        exam_pass(exam, "live objects went from %s to %s", say_bytes(heap->first_bytes).text,
                  say_bytes(heap->bytes).text);
        return;
    }
    struct finding *finding =
        exam_find(exam, severity_for(rate, 0, CRITICAL_RATE), 0.2 + rate / CRITICAL_RATE, "The heap keeps growing");
    finding->culprit = growing->holder;
    finding_say(finding, "Live objects went from %s to %s%s%s.", say_bytes(heap->first_bytes).text,
                say_bytes(heap->bytes).text, heap->seconds > 0 ? " in " : "",
                heap->seconds > 0 ? say_ms(1000 * heap->seconds).text : "");
    if (growing->count > 1)
        finding_say(finding, "%s of that, in %s more objects, hang from %s.", say_bytes(growing->bytes).text,
                    say_number(growing->count).text, growing->path);
    else
        finding_say(finding, "%s of that hang from %s.", say_bytes(growing->bytes).text, growing->path);
    if (growing->lacks_field)
        finding_say(finding, "Such snapshots name only static fields; a dump names the others.");
    finding_advise(finding, ADVICE);
    finding->command = heap->first_path && heap->last_path
                           ? command_for_files(chart, "diff", heap->first_path, heap->last_path, "")
                           : command_for_process(chart, "doctor", "--deep -o visit");
    finding->explains = SYMPTOMS;
    if (rate > chart_allocation_rate(chart) / 4)
        finding->explains |= SYMPTOM(ALLOCATION_PRESSURE) | SYMPTOM(LOH_CHURN) | SYMPTOM(BOXING);
}

static bool check_snapshot(struct exam *exam, struct chart *chart)
{
    const struct holding *largest = &chart->heap.largest;
    if (largest->bytes < LARGE_PILE && !(largest->bytes > chart->heap.bytes / 2 && largest->bytes >= CONFIRMED_BYTES))
        return false;
    struct finding *finding =
        exam_find(exam, SEVERITY_INFO, largest->bytes / chart->heap.bytes, "%s of the heap piles up in one place",
                  say_percent(largest->bytes / chart->heap.bytes).text);
    finding->culprit = largest->holder;
    finding_say(finding, "%s, in %s objects, hang from %s. One snapshot cannot tell a cache from a leak.",
                say_bytes(largest->bytes).text, say_number(largest->count).text, largest->path);
    finding_advise(finding, "Take another snapshot later, and give the doctor both.");
    finding->command = chart->heap.last_path ? command_for_files(chart, "report", chart->heap.last_path, NULL, "leaks")
                       : chart->is_aot       ? command_for_process(chart, "gcdump collect", "")
                                             : command_for_process(chart, "report", "leaks");
    return true;
}

// The first reading of the counters is what the last collection before the recording left.
static void list_survivors(const struct chart *chart, bool only_full, struct course *out)
{
    array_each (point, &chart->figures[FIGURE_SURVIVORS])
        if (!only_full && point->value > 0 &&
            (!chart->collections.count ||
             (!out->count && point->time_s < (double)chart->collections.items[0].start_ns / 1e9)))
            course_add(out, *point);
    course_drop_repeats(out);
    array_each (collection, &chart->collections)
        if (collection->has_sizes && (!only_full || collection->generation == GENERATION_2))
            course_add(out, (struct point){(double)collection->start_ns / 1e9,
                                           (double)(only_full ? collection->promoted
                                                              : generations_total(collection->after) -
                                                                    collection->after[GENERATION_0])});
    course_sort(out);
}

static struct trend find_trend(const struct chart *chart, bool only_full)
{
    AUTO_ARRAY struct course course = {0};
    list_survivors(chart, only_full, &course);
    return course_trend(&course);
}

// Full collections have the last word, if they span enough of the time.
static bool grows(const struct chart *chart, struct trend *out, bool *out_is_confirmed)
{
    struct trend full = find_trend(chart, true), all = find_trend(chart, false);
    *out_is_confirmed = full.points >= 2 && full.seconds >= all.seconds / 3;
    *out = *out_is_confirmed ? full : all;
    if (*out_is_confirmed)
        return full.is_steady && full.growth >= fmax(CONFIRMED_BYTES, CONFIRMED_SHARE * full.first);
    return all.is_steady && all.growth >= fmax(UNCONFIRMED_BYTES, UNCONFIRMED_SHARE * all.first);
}

static void report_trend(struct exam *exam, struct chart *chart, struct trend trend, bool is_confirmed)
{
    struct blame allocator = chart_blame(chart, EVIDENCE_ALLOCATIONS, (struct sieve){0});
    const struct holding *largest = &chart->heap.largest;
    struct finding *finding =
        exam_find(exam, severity_for(trend.per_second, 0, is_confirmed ? CRITICAL_RATE : INFINITY),
                  0.2 + trend.per_second / CRITICAL_RATE, "The heap keeps growing");
    finding_say(finding, "What survives %scollections went from %s to %s in %s.", is_confirmed ? "full " : "",
                say_bytes(trend.first).text, say_bytes(trend.last).text, say_ms(1000 * trend.seconds).text);
    if (!is_confirmed)
        finding_say(finding, "Full collections have not confirmed it, so some may be old garbage.");
    finding_advise(finding, ADVICE);
    if (largest->holder) {
        finding->culprit = largest->holder;
        finding_say(finding, "Most of the heap hangs from %s.", largest->path);
    } else {
        finding_blame(finding, &allocator);
        if (allocator.method && allocator.label)
            finding_say(finding, "This method allocates most, as %s, but may not be what keeps it.", allocator.label);
        finding_advise(finding, "To name the field that holds the objects, run again with --deep, which pauses the "
                                "process for two heap snapshots.");
    }
    finding->command = command_for_process(chart, "doctor", "--deep");
    finding->explains = SYMPTOMS;
    if (trend.per_second > chart_allocation_rate(chart) / 4)
        finding->explains |= SYMPTOM(ALLOCATION_PRESSURE) | SYMPTOM(LOH_CHURN) | SYMPTOM(BOXING);
}

static void check(struct exam *exam, struct chart *chart)
{
    struct trend trend, filling = course_trend(&chart->figures[FIGURE_HEAP]);
    bool is_confirmed;
    if (chart->heap.snapshots >= 2)
        check_snapshots(exam, chart);
    else if (grows(chart, &trend, &is_confirmed))
        report_trend(exam, chart, trend, is_confirmed);
    else if (chart->heap.snapshots && check_snapshot(exam, chart))
        return;
    else if (trend.points >= 2)
        exam_pass(exam, "what survives collections went from %s to %s", say_bytes(trend.first).text,
                  say_bytes(trend.last).text);
    else if (filling.points >= 2 && filling.growth < CONFIRMED_BYTES && !chart->collections.count)
        exam_pass(exam, "the heap stays near %s", say_bytes(filling.last).text);
    else if (filling.points)
        exam_skip(exam, "too few collections ran to tell garbage from a leak; --deep can");
    else
        exam_skip(exam, chart->heap.snapshots ? "it takes two snapshots" : "nothing tells the heap's size over time");
}

static unsigned ask(struct chart *chart)
{
    // Under many requests the heap fills all the time, so only what survives is a sign.
    struct trend trend =
        serves_many_requests(chart) ? find_trend(chart, false) : course_trend(&chart->figures[FIGURE_HEAP]);
    return trend.growth >= CONFIRMED_BYTES ? FOLLOW_ALLOCATIONS : 0;
}

const struct rule heap_growth_rule = {"heap-growth", "more and more objects stay alive", check, ask};
