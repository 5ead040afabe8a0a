#include "sos/command.h"
#include "sos/frames.h"

struct printexception_args {
    struct sos_number address;
    bool nested, lines;
};

// Further lines are indented, so that none can pass for one of ours.
static void print_text(struct shell *shell, const char *label, const char *text)
{
    int width = (int)strlen(label);
    for (size_t size;; text += size + 1, label = "") {
        size = strcspn(text, "\n");
        session_print(shell, "%-*s%.*s", width, label, (int)(size - (size && text[size - 1] == '\r')), text);
        if (!text[size] || !text[size + 1])
            return;
    }
}

static void print_exception(struct shell *shell, const struct thrown_exception *exception, bool with_lines)
{
    session_print(shell, "Exception object: " POINTER, exception->address);
    session_print(shell, "Exception type:   %s", exception->type);
    print_text(shell, "Message:          ", exception->message ? exception->message : "<none>");
    if (exception->inner)
        session_print(shell, "InnerException:   %s, Use printexception " POINTER_UPPER " to see more.",
                      exception->inner->type, exception->inner->address);
    else
        session_print(shell, "InnerException:   <none>");
    session_print(shell, "StackTrace (generated):");
    session_print(shell, exception->frame_count ? "    SP               IP               Function" : "<none>");
    SCOPED(buffer) struct buffer site = {0};
    for (size_t i = 0; i < exception->frame_count; i++, site.size = 0) {
        const struct stack_frame *frame = &exception->frames[i];
        uint64_t offset;
        if (frames_put_full_name(shell, frame, &site, &offset))
            buffer_printf(&site, "+0x%" PRIx64, offset);
        if (with_lines)
            frames_put_source(shell, frame, true, &site);
        session_print(shell, "    " POINTER_UPPER " " POINTER_UPPER " %s", frame->stack_pointer,
                      frame->instruction_pointer, buffer_text(&site));
    }
    if (exception->frame_count)
        session_blank(shell);
    print_text(shell, "StackTraceString: ", exception->remote_trace ? exception->remote_trace : "<none>");
    session_print(shell, "HResult: %" PRIx32, exception->hresult);
}

static struct error *find(struct shell *shell, const struct printexception_args *args,
                          const struct thrown_exception **out)
{
    if (!args->address.is_given) {
        TRY(session_read(shell, STATE_THREADS));
        *out = session_thread(shell)->exception;
        return NULL;
    }
    struct clr_object object;
    TRY(session_object(shell, args->address.value, &object));
    *out = clr_read_exception(shell->clr, object.address, shell->state);
    return *out ? NULL
                : error_create(ERROR_INPUT, "%" PRIx64 " is a %s, not an exception", object.address, object.type->name);
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct printexception_args *args = arguments;
    const struct thrown_exception *exception;
    TRY(find(shell, args, &exception));
    if (!exception) {
        session_print(shell, "There is no current managed exception on this thread");
        return NULL;
    }
    print_exception(shell, exception, args->lines);
    while (args->nested && (exception = exception->inner)) {
        session_blank(shell);
        session_print(shell, "Nested exception -------------------------------------------------------------");
        print_exception(shell, exception, args->lines);
    }
    return NULL;
}

#define FIELD(name) offsetof(struct printexception_args, name)

const struct sos_command sos_printexception = {
    .names = "printexception pe",
    .summary = "show an exception: the current thread's, or the one at an address",
    .options =
        (const struct sos_option[]){
            {"[ADDRESS]", SOS_ADDRESS, FIELD(address)},
            {"-nested", SOS_FLAG, FIELD(nested), NULL, "add its inner exceptions"},
            {"-lines -l", SOS_FLAG, FIELD(lines), NULL, "add source lines, where an assembly's .pdb lies beside it"},
            {0},
        },
    .details = "clrthreads shows which threads have one, and dumpheap -type Exception finds the others.\n",
    .args_size = sizeof(struct printexception_args),
    .run = run,
};
