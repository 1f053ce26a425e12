/* In C, because the layout of BG() differs between builds of PHP and has no binding in Rust. */

#include "php.h"
#include "ext/standard/basic_functions.h"

bool rsipc_is_serializing(void)
{
	return BG(serialize).level != 0 || BG(unserialize).level != 0;
}

unsigned *rsipc_serialize_lock(void)
{
	return &BG(serialize_lock);
}
