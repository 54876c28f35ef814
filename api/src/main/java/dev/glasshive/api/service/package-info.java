/** The Open Inference Protocol's operations. REST and gRPC are codecs over them. */
@NullMarked
package dev.glasshive.api.service;

import org.jspecify.annotations.NullMarked;
