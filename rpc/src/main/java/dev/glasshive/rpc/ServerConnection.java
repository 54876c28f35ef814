package dev.glasshive.rpc;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import java.net.ProtocolException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The serving end of a connection. It stops reading while it holds too many calls or bytes, which slows the caller. */
final class ServerConnection extends Connection {
    /** The name of a peer that has not sent its HELLO frame. */
    private static final String UNKNOWN_PEER = "unknown";

    private static final int LONGEST_NAME = 100;

    private final Map<Long, IncomingCall> open = new HashMap<>();
    private RpcMetrics.@Nullable Traffic traffic;
    private long heldBytes;

    ServerConnection(Agent agent, Channel channel) {
        super(agent, channel);
    }

    @Override
    RpcMetrics.Traffic traffic() {
        return traffic == null ? agent.traffic(UNKNOWN_PEER) : traffic;
    }

    @Override
    public void received(Frame frame, long bytes, boolean whole) throws ProtocolException {
        if (traffic == null) {
            String name = frame.type() == Frame.Type.HELLO ? frame.message().text() : "";
            if (name.isEmpty() || name.length() > LONGEST_NAME || name.chars().anyMatch(Character::isISOControl)) {
                throw new ProtocolException("the first frame does not give the peer's name");
            }
            traffic = agent.traffic(name);
            traffic.received(bytes);
        } else {
            super.received(frame, bytes, whole);
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        updateReading();
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        List.copyOf(open.values()).forEach(call -> call.cancel(RpcException.Reason.DISCONNECTED));
    }

    @Override
    void take(Frame frame, boolean whole) throws ProtocolException {
        IncomingCall known = open.get(frame.callId());
        if (frame.type() == Frame.Type.CANCEL) {
            if (known != null) {
                known.cancel(frame.reason());
            }
        } else if (frame.type() == Frame.Type.RECALL) {
            if (known != null) {
                known.endIfQueued(RpcException.Reason.CANCELLED);
            }
        } else if (frame.type() == Frame.Type.REQUEST && known == null) {
            IncomingCall call = new IncomingCall(this, frame);
            open.put(frame.callId(), call);
            heldBytes += frame.message().bytes();
            updateReading();
            call.begin(whole);
        } else {
            throw new ProtocolException("a " + frame.type() + " frame is out of place");
        }
    }

    /** Call this on the event loop. */
    void answer(Frame request, Frame answer) {
        open.remove(request.callId());
        heldBytes -= request.message().bytes();
        try {
            send(answer, () -> {});
        } catch (OutOfMemoryError e) {
            send(Frame.error(request.callId(), RpcException.of(e)), () -> {});
        }
        updateReading();
    }

    private void updateReading() {
        // At exactly the limit it keeps reading, or it would miss the cancellations of a client that obeys the limit.
        boolean hasRoom = open.size() <= agent.settings.maxCalls() && heldBytes <= agent.settings.maxHeldBytes();
        channel.config().setAutoRead(hasRoom && channel.isWritable());
    }
}
