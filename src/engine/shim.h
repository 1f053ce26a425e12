/* The input of bindgen: PHP's headers, and C functions for what they offer only as macros. */

#include "php.h"
#include "ext/spl/spl_exceptions.h"
#include "ext/standard/basic_functions.h"
#include "ext/standard/php_var.h"
#include "zend_attributes.h"
#include "zend_exceptions.h"
#include "zend_fibers.h"

/* Whether a call of serialize() or unserialize() is in progress. */
bool rsipc_is_serializing(void);
unsigned *rsipc_serialize_lock(void);

/* Some builds of PHP put off the fatal error for memory_limit until their next instruction. */
bool rsipc_is_out_of_memory(void);
/* On such a build, false when allocating this much would exceed the limit. The error is then due. */
bool rsipc_has_memory_for(size_t size);

/* Exchanges these with the bounds that the stack is checked against. */
void rsipc_swap_stack_bounds(void **base, void **limit);
/* Between these two, serialize() and unserialize() throw instead of passing the stack's limit.
 * The first gives what to pass to the second. */
zend_execute_data *rsipc_begin_stack_checks(void);
void rsipc_end_stack_checks(zend_execute_data *outer);

/* Call it when a request starts. */
void rsipc_note_main_stack(void);
/* 0 outside any Fiber or coroutine. */
uint64_t rsipc_fiber_id(void);
