#include "base/call_site.h"

_Thread_local const void *call_site __attribute__((tls_model("initial-exec")));
