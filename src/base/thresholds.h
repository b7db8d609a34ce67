#pragma once
struct thresholds {
    size_t carry;
};
