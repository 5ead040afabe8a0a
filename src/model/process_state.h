// What a process was doing at one moment, as read from its memory: threads, locks, awaits and the thread pool.
//
// It owns all its text, and outlives the dump or process that it came from. Addresses are the process's.
#pragma once
#include "model/heap_graph.h"
#include "model/method.h"
#include "model/report.h"

// The parts that a state may hold. A part that was not read is empty.
enum state_part {
    STATE_THREADS = 1 << 0,
    STATE_LOCKS = 1 << 1,      // monitors that have a sync block, and locks that a thread waits for. Implies threads
    STATE_THIN_LOCKS = 1 << 2, // also those that are held and were never contended. Implies locks, and walks the heap
    STATE_ASYNC = 1 << 3,      // walks the heap
    STATE_POOL = 1 << 4,
    STATE_CENSUS = 1 << 5, // walks the heap
};

struct stack_frame {
    uint64_t stack_pointer, instruction_pointer;
    uint64_t method_desc;
    uint64_t runtime_frame;         // not 0 for a record that the runtime pushed; it may still name a method
    const char *runtime_frame_name; // InlinedCallFrame, or ""
    const char *raw_name;           // as SOS prints it: Shop.Orders.Place(Int32). "" if there is no method
    struct method method;           // the same in parts; `signature` is "(Int32)". Its name is "" likewise
};

struct thrown_exception {
    uint64_t address, method_table;
    const char *type;
    const char *message; // NULL if it has none, or the dump leaves it out
    uint32_t hresult;
    const char *remote_trace;         // text that was carried over from an earlier throw, or NULL
    const struct stack_frame *frames; // from the throw outwards
    size_t frame_count;
    const struct thrown_exception *inner;
};

// Bits of a thread's `state`, as the runtime has them.
enum { THREAD_DEAD = 0x800, THREAD_POOL_WORKER = 0x1000000 };

struct process_thread {
    uint32_t os_id;      // in the process's own namespace; 0 for a thread that is unstarted or dead
    uint32_t managed_id; // 0 for a thread that the runtime does not know, which then has nothing below
    const char *name;    // Thread.Name, else the kernel's, else ""
    uint64_t instruction_pointer, stack_pointer;

    uint64_t address;       // of the runtime's Thread
    uint32_t runtime_order; // its place in the runtime's list, from 0
    uint32_t state, lock_count;
    uint64_t allocation_pointer, allocation_limit, domain;
    bool is_cooperative, is_finalizer, is_gc;

    const struct stack_frame *frames; // leaf first
    size_t frame_count;
    const struct thrown_exception *exception; // the one in flight, else the last that it threw, or NULL
    bool is_throwing;                         // `exception` is in flight
    const struct process_lock *waits_for;     // with STATE_LOCKS; or NULL
};

enum lock_kind {
    LOCK_MONITOR, // `lock (object)`, with a sync block
    LOCK_THIN,    // the same, in the object's header
    LOCK_OBJECT,  // System.Threading.Lock
};

struct process_lock {
    enum lock_kind kind;
    uint64_t object, method_table;
    const char *type;
    const char *field;                  // Type.Field, if a static field is known to hold the object; else ""
    const struct process_thread *owner; // NULL if it is free, or its owner has ended
    bool is_held;
    uint32_t recursion; // 1 for a lock that was entered once
    const struct process_thread *const *waiters;
    size_t waiter_count;

    // Of LOCK_MONITOR. `monitor_held` is 1 for the owner and 2 for each waiter, as the runtime counts them.
    uint64_t sync_block, owner_address;
    uint32_t index, monitor_held;
};

// Each thread waits for a lock that the next one owns, and the last for one of the first's.
struct deadlock {
    const struct process_thread *const *threads;
    size_t count;
};

// Bits of a step's `task_flags`, as the runtime has them.
enum {
    TASK_FAULTED = 0x200000,
    TASK_CANCELED = 0x400000,
    TASK_SUCCEEDED = 0x1000000,
    TASK_COMPLETED = TASK_FAULTED | TASK_CANCELED | TASK_SUCCEEDED,
};

// An async method that has not finished, or a task between two such.
struct async_step {
    uint64_t address, method_table;
    const char *type;     // the state machine's, Shop.Orders+<PlaceAsync>d__4; else the object's own
    struct method method; // that type's MoveNext; the name is "" if this is no state machine
    int32_t state;        // the await at which it stands, from 0; -1 while it runs
    uint32_t task_flags;
    const char *awaited;      // and of the task or source behind that, or ""
    uint64_t awaited_address; // or 0
    uint32_t depth;           // 0 for the first step; a step is awaited by those right behind it that are one deeper
};

// The innermost await first, then those who wait for it.
struct async_chain {
    const struct async_step *steps;
    size_t count;
};

// A figure that the runtime does not tell is -1.
struct pool_state {
    bool exists, is_portable; // the managed pool of .NET 6 and later
    int32_t cpu_percent;
    int32_t workers, running, idle, retired, min_workers, max_workers;
    int64_t queued; // work items, in the global queue and the workers' own
};

// The objects of one type that are on the heap, dead or alive.
struct type_count {
    const char *name, *module; // as a heap graph has them
    uint64_t count, bytes;
    uint64_t by_generation[HEAP_NO_GENERATION]; // bytes
};

struct process_facts {
    uint32_t pid;
    const char *app, *command;   // or ""
    const char *runtime_version; // 10.0.0, or ""
    bool is_live;
    int64_t pause_ns;       // for which a live process was stopped
    int signal;             // that ended a dumped process, or 0
    uint32_t signal_thread; // the id of the thread that got it, or that the dump lists first
};

struct process_state {
    unsigned parts; // of enum state_part
    struct process_facts facts;

    // In the order of the dump or of /proc; then the runtime's threads that the system does not have.
    ARRAY(struct process_thread) threads;
    struct {
        uint32_t all, unstarted, background, pending, dead;
    } managed_counts;

    ARRAY(struct process_lock) locks; // monitors by index, then the others. Free sync blocks are left out
    ARRAY(struct deadlock) deadlocks;
    struct {
        uint32_t all, free;
    } sync_block_counts;

    ARRAY(struct async_chain) chains; // by the address of their first step
    struct pool_state pool;
    ARRAY(struct type_count) census;
    uint64_t free_bytes; // between the objects

    ARRAY(struct warning) notices; // what every report on this state must say
    struct arena arena;
    struct interner names; // for text that is repeated
    struct method_table methods;
};

struct process_state *process_state_create(void);
void process_state_destroy(struct process_state *state);
DEFINE_AUTO(process_state)

// Fills `deadlocks` from each thread's `waits_for`.
void process_state_find_deadlocks(struct process_state *state);

// The innermost frame of the user's own code, else the innermost that names a method, or NULL.
const struct stack_frame *process_thread_site(const struct process_thread *thread);

// The thread whose exception or signal ended the process, or NULL if the dump is not of a crash.
const struct process_thread *process_state_crashed_thread(const struct process_state *state);
