#pragma once

void owner_start(void);
