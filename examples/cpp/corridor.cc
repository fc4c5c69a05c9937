#include "corridor.h"

MUZERO_EXPORT_GAME(Corridor)
