// Compares two reports of one view. It knows no view by name: rows are paired by their key columns, and each number
// becomes three, with the suffixes _before, _after and _delta.
//
// A figure that rests on samples also gets _noise: three standard errors of its delta, if samples are independent. A
// row is `significant` if the delta of its main figure is beyond that.
#pragma once
#include "model/report.h"

struct diff_side {
    const struct report *report;
    const char *name;   // for warnings
    double denominator; // of every additive figure: seconds, requests, or 1
};

// The result borrows nothing. `per` names the denominator.
struct report *diff_reports(struct diff_side before, struct diff_side after, const char *per);
