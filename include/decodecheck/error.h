/* How the library reports failure. A function that can fail returns false or NULL and fills a dc_error. */
#ifndef DECODECHECK_ERROR_H
#define DECODECHECK_ERROR_H

#define DC_VERSION "0.1.0"

/* `message` is one line for a person. It may quote the input, so escape it before display. */
#ifndef DC_ERROR_DEFINED /* capture.h stands alone, and so has it too */
#define DC_ERROR_DEFINED
typedef struct dc_error {
    char message[1024];
} dc_error;
#endif

#endif
