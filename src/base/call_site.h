/* The call site: where the program has made its latest call, for the profile and for reports. */
#pragma once

#include "base/util.h"

/* A return address, or NULL. Initial-exec, since the other models need a call to reach it. */
extern HIDDEN _Thread_local const void *call_site __attribute__((tls_model("initial-exec")));

/* Starts each function that the program calls and that may wait. */
#define NOTE_CALL_SITE() (call_site = RETURN_ADDRESS())

/* The Fortran binding defines this. It gives the site of the call that the binding is passing on,
 * and outside such a call `site` itself. */
__attribute__((weak)) const void *cohort_fortran_site(const void *site);
