package dev.glasshive.core.request;

import java.nio.ByteBuffer;

/** Takes the values of an input that is being converted. Each method throws a refusal for a value that it cannot take. */
interface ValueSink {
    /** Takes an integer, or a boolean as 0 or 1. */
    void putInteger(long value);

    /** Takes the bits of a UINT64 that is too large for a long. */
    void putLargeUnsigned(long bits);

    void putFloat(double value);

    void putBytes(ByteBuffer value);

    void putNull();
}
