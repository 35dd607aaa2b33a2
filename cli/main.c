#include "silt.h"

#include <stdio.h>

int main(void) {
    return puts(SILT_VERSION) < 0;
}
