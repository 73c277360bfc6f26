package main

// A build with cgo, such as that of go install, starts its threads through the C library. glibc reserves 64 MB of
// address space for each thread's own allocations, which under ulimit -v leaves little for Go's heap. The threads
// start before any Go code does, so only a constructor is early enough to have them share one arena.

/*
#include <malloc.h>

__attribute__((constructor)) static void share_one_arena(void) {
#ifdef M_ARENA_MAX
	mallopt(M_ARENA_MAX, 1);
#endif
}
*/
import "C"
