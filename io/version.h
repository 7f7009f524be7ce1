/* The release. */
#pragma once

/* The Makefile reads this line. */
#define CTRLES_VERSION "0.1.0"
