// Which method lay at an address at a given time.
//
// Names may come after the stacks that need them, so a stack is made of locations, which get their names at the end. A
// location is an address from the time when it was first seen. Addresses are reused: once code is unloaded, the next
// sight of an address in it is a new location.
#pragma once
#include "model/method.h"

struct code_map;

struct code_map *code_map_create(void);
void code_map_destroy(struct code_map *map);
DEFINE_AUTO(code_map)

// `path` may be from Windows.
void code_map_add_module(struct code_map *map, uint64_t module_id, const char *path);

enum code_change {
    CODE_LOADED,
    CODE_PRESENT, // listed by a rundown: there since some unknown time
    CODE_UNLOADED,
};

struct code_range {
    uint64_t start, size;
    uint64_t module_id;
    struct method method; // without its module
};

void code_map_add(struct code_map *map, enum code_change change, int64_t time_ns, const struct code_range *code);

// Location ids count up from 1.
uint32_t code_map_locate(struct code_map *map, uint64_t address, int64_t time_ns);

// A location that stands for `method` and has no address.
uint32_t code_map_locate_method(struct code_map *map, struct method method);

// The process is gone: every location so far keeps the name that it has now, and all addresses are free for another.
void code_map_settle(struct code_map *map);

// One more than the highest location.
uint32_t code_map_limit(const struct code_map *map);

// Changes whenever an address stops standing for its location. Never 0 or UINT32_MAX.
uint32_t code_map_version(const struct code_map *map);

// What an address outside every range is called: UNNAMED_METHOD at first. The text of `method` is borrowed.
void code_map_name_the_rest(struct code_map *map, struct method method);

// The text lives as long as the map.
struct method code_map_resolve(struct code_map *map, uint32_t id);
