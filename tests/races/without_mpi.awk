# Copies ThreadSanitizer's output, without the reports in which MPI's own code made an access or
# took a lock: MPI orders its threads with atomics that the sanitizer cannot see.
#
# A suppression would match any frame, and so also hide cohort's code inside MPI's callbacks. This
# looks only at the innermost frame outside the sanitizer.

BEGIN { mpi = "[(/](libmpi(ch)?\\.so|libopen-|libpmix|libevent|libuc[mpst]\\.so|mca_)" }

/^=+$/ {
    if (is_in_report && !is_mpis)
        printf "%s", report
    is_in_report = !is_in_report
    report = ""
    is_mpis = 0
    next
}

!is_in_report {
    if (!/^ThreadSanitizer: reported [0-9]+ warnings$/)
        print
    next
}

{ report = report $0 "\n" }
/([Rr]ead|[Ww]rite) of size/ { awaits_frame = 1 }
/^$/ { awaits_frame = 0 }

/^SUMMARY/ || (awaits_frame && /^ +#[0-9]/ && !/libtsan|compiler-rt/) {
    if ($0 ~ mpi)
        is_mpis = 1
    awaits_frame = 0
}

# The job may have ended in the middle of a report.
END {
    if (is_in_report && !is_mpis)
        printf "%s", report
}
