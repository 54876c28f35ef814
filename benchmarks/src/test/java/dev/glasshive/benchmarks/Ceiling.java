package dev.glasshive.benchmarks;

import ai.onnxruntime.OnnxJavaType;
import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import dev.glasshive.rpc.Transport;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufOutputStream;
import io.netty.buffer.ByteBufUtil;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.FullHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpObjectAggregator;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Map;

/**
 * Bare Netty and ONNX Runtime: one model, run on the event loop, with no routing, checks, batching or metrics. Every body is
 * taken for one row of floats. Its arguments are the model's file and a port.
 */
public final class Ceiling extends SimpleChannelInboundHandler<FullHttpRequest> {
    private static final int MAX_VALUES = 4096;
    private static final JsonFactory JSON = JsonFactory.builder()
            .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
            .enable(StreamWriteFeature.USE_FAST_DOUBLE_WRITER)
            .build();

    private final OrtSession session;
    private final String input;
    private final FloatBuffer row = ByteBuffer.allocateDirect(Float.BYTES * MAX_VALUES)
            .order(ByteOrder.nativeOrder())
            .asFloatBuffer();

    private Ceiling(OrtSession session) {
        this.session = session;
        this.input = session.getInputNames().iterator().next();
    }

    public static void main(String[] arguments) throws OrtException, InterruptedException {
        OrtSession.SessionOptions options = new OrtSession.SessionOptions();
        options.setIntraOpNumThreads(1);
        OrtSession session = OrtEnvironment.getEnvironment().createSession(arguments[0], options);
        Transport transport =
                Transport.start(Runtime.getRuntime().availableProcessors(), new DefaultThreadFactory("ceiling"));
        new ServerBootstrap()
                .group(transport.loops())
                .channel(transport.serverChannel())
                .childHandler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) {
                        channel.pipeline()
                                .addLast(
                                        new HttpServerCodec(), new HttpObjectAggregator(1 << 20), new Ceiling(session));
                    }
                })
                .bind(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[1]))
                .sync();
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, FullHttpRequest request)
            throws IOException, OrtException {
        ByteBuf body = context.alloc().buffer();
        if (request.content().isReadable()) {
            readRow(ByteBufUtil.getBytes(request.content()));
            infer(new ByteBufOutputStream(body));
        } else {
            body.writeCharSequence(metadata(), StandardCharsets.UTF_8);
        }
        FullHttpResponse reply = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.OK, body);
        reply.headers()
                .set(HttpHeaderNames.CONTENT_TYPE, HttpHeaderValues.APPLICATION_JSON)
                .setInt(HttpHeaderNames.CONTENT_LENGTH, body.readableBytes());
        context.writeAndFlush(reply, context.voidPromise());
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        // The load generator resets its connections when it ends.
        if (!(cause instanceof IOException)) {
            cause.printStackTrace();
        }
        context.close();
    }

    /** Enough for {@code glasshive bench}. */
    private String metadata() throws OrtException {
        long width = ((TensorInfo) session.getInputInfo().get(input).getInfo()).getShape()[1];
        return "{\"inputs\":[{\"name\":\"%s\",\"datatype\":\"FP32\",\"shape\":[-1,%d]}]}".formatted(input, width);
    }

    private void readRow(byte[] body) throws IOException {
        row.clear();
        try (JsonParser json = JSON.createParser(body)) {
            for (JsonToken token = json.nextToken(); token != null; token = json.nextToken()) {
                if (token == JsonToken.START_ARRAY && "data".equals(json.currentName())) {
                    while (json.nextToken() != JsonToken.END_ARRAY) {
                        row.put(json.getFloatValue());
                    }
                }
            }
        }
        row.flip();
    }

    private void infer(OutputStream out) throws IOException, OrtException {
        long[] shape = {1, row.remaining()};
        try (OnnxTensor tensor = OnnxTensor.createTensor(OrtEnvironment.getEnvironment(), row, shape);
                OrtSession.Result result = session.run(Map.of(input, tensor));
                JsonGenerator json = JSON.createGenerator(out)) {
            json.writeStartObject();
            json.writeArrayFieldStart("outputs");
            for (Map.Entry<String, OnnxValue> output : result) {
                json.writeStartObject();
                json.writeStringField("name", output.getKey());
                json.writeArrayFieldStart("data");
                writeValues(json, (OnnxTensor) output.getValue());
                json.writeEndArray();
                json.writeEndObject();
            }
            json.writeEndArray();
            json.writeEndObject();
        }
    }

    private static void writeValues(JsonGenerator json, OnnxTensor output) throws IOException, OrtException {
        if (output.getInfo().type == OnnxJavaType.STRING) {
            for (String label : (String[]) output.getValue()) {
                json.writeString(label);
            }
        } else {
            for (FloatBuffer values = output.getFloatBuffer(); values.hasRemaining(); ) {
                json.writeNumber(values.get());
            }
        }
    }
}
