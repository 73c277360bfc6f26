// Package prefault shortens every start on Linux: the kernel maps the first part of the heap in one call on another
// core, where the libraries' initialization would take a fault for each page.
//
// It is imported for that effect alone, and must import no more than syscall, so that Go initializes it early.
package prefault
