/** The load generator. */
@NullMarked
package dev.glasshive.cli.bench;

import org.jspecify.annotations.NullMarked;
