/* WRAP(type, name, parameters) starts the function that the linker calls in place of `name`, which
 * it knows as REAL(name). The Makefile finds the names in the objects. */
#ifndef FAULTS_WRAP_H
#define FAULTS_WRAP_H

#define REAL(name) __real_##name
#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

#endif
