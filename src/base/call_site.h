/* A call site is where the program has made a call, as a return address. It is not kept in
 * thread-local storage, whose quick form would make dlopen of the library fail. */
#pragma once

/* Only in a function that the program itself calls. */
#define CALL_SITE() ((const void *)__builtin_return_address(0))

/* The Fortran binding defines this. It gives the site of the call that the binding is passing on,
 * and outside such a call `site` itself. */
__attribute__((weak)) const void *cohort_fortran_site(const void *site);
