// Reads `root;...;leaf weight`, a line for each stack. The weights have no unit.
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "formats/detect.h"

#define BLANKS " \t"

// Trims `line` down to its stack, and returns whether it had a weight behind that.
static bool split_weight(char *line, double *out)
{
    char *end = line + strlen(line);
    while (end > line && strchr(BLANKS, end[-1]))
        *--end = '\0';
    char *number = end;
    while (number > line && strchr("0123456789.eE+", number[-1]))
        number--;
    if (number == end || number == line || !strchr(BLANKS, number[-1]) || *number < '0' || *number > '9')
        return false;
    *out = strtod(number, &end);
    while (number > line && strchr(BLANKS, number[-1]))
        *--number = '\0';
    return !*end && *out < 1e18 && *line;
}

static bool is_remark(const char *line)
{
    line += strspn(line, BLANKS);
    return !*line || *line == '#';
}

// Much text ends a line with a number, so some line must hold a stack of several frames too, or all be single words.
static bool folded_recognise(struct cursor head)
{
    AUTO_FREE char *text = xstrndup((const char *)head.at, cursor_left(&head));
    bool has_stack = false, are_words = true;
    size_t weighed = 0;
    if (strlen(text) < cursor_left(&head))
        return false;
    for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
        double weight;
        if (is_remark(line))
            continue;
        bool has_weight = split_weight(line, &weight);
        if (!has_weight && rest) // the last line may be cut
            break;
        weighed += has_weight;
        has_stack |= (has_weight || weighed || cursor_left(&head) > 4096) && strchr(line, ';');
        are_words &= !strpbrk(line, BLANKS ",");
    }
    return has_stack || (weighed && are_words);
}

static uint32_t take_stack(char *line, struct map *frame_numbers, struct import *import)
{
    uint32_t stack = 0;
    for (char *rest = line + strspn(line, BLANKS), *frame; (frame = strsep(&rest, ";"));) {
        if (!*frame)
            continue;
        uint32_t name = interner_add_text(&import->names, frame);
        uint64_t *number = map_at(frame_numbers, name);
        if (!*number) {
            *array_push(&import->frames) = name;
            *number = import->frames.count;
        }
        stack = stack_table_push(&import->stacks, stack, (uint32_t)*number - 1);
    }
    return stack;
}

static struct error *folded_read(struct input *input, struct import *out)
{
    SCOPED(buffer) struct buffer line = {0};
    SCOPED(map) struct map frame_numbers = {0};
    out->format = "folded stacks";
    out->unit = UNIT_COUNT;
    *array_push(&out->threads) = (struct imported_thread){.scale = 1};
    for (uint64_t number = 1; input_read_line(input, &line); number++) {
        struct imported_sample sample = {0};
        if (is_remark(buffer_text(&line)))
            continue;
        if (!split_weight(line.data, &sample.weight))
            return error_hint(
                error_create(ERROR_INPUT, "line %" PRIu64 " does not end in a weight: %.60s", number, line.data),
                "each line is a stack, a space and a plain number: main;parse;read 1250");
        sample.stack = take_stack(line.data, &frame_numbers, out);
        if (sample.weight > 0)
            spool_add(&out->samples, 0, &sample, sizeof sample);
    }
    return NULL;
}

const struct input_format folded_input = {"folded stacks", ".folded", .is_text = true, .recognise = folded_recognise,
                                          .read_stacks = folded_read};
