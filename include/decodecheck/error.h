/* How the library reports failure. A function that can fail returns false or NULL and fills a dc_error. */
#ifndef DECODECHECK_ERROR_H
#define DECODECHECK_ERROR_H

#define DC_VERSION "0.1.0"

/* `message` is one line for a person. It may quote the input, so escape it before display. */
typedef struct dc_error {
    char message[1024];
} dc_error;

#endif
