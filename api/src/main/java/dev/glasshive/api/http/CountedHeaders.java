package dev.glasshive.api.http;

import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpHeadersFactory;
import io.netty.handler.codec.http.TooLongHttpHeaderException;

/** A request's headers, limited in number, since each field takes far more memory than its bytes. */
final class CountedHeaders extends DefaultHttpHeaders {
    static final int MAX_FIELDS = 200;

    static final HttpHeadersFactory FACTORY = new HttpHeadersFactory() {
        @Override
        public HttpHeaders newHeaders() {
            return new CountedHeaders();
        }

        @Override
        public HttpHeaders newEmptyHeaders() {
            return new CountedHeaders();
        }
    };

    private static final int BYTES_PER_FIELD = 100;

    private int fields;
    private int bytes;

    /** Returns the approximate memory that the headers take. */
    int bytes() {
        return bytes;
    }

    @Override
    public HttpHeaders add(CharSequence name, Object value) {
        if (++fields > MAX_FIELDS) {
            throw new TooLongHttpHeaderException();
        }
        bytes += BYTES_PER_FIELD + name.length() + value.toString().length();
        return super.add(name, value);
    }
}
