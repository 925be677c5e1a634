/* The whole public interface. Link with `pkg-config --libs decodecheck`. */
#ifndef DECODECHECK_DECODECHECK_H
#define DECODECHECK_DECODECHECK_H

#include "capture.h"
#include "check.h"
#include "dialect.h"
#include "error.h"
#include "seam.h"
#include "trace.h"

#endif
