package dev.glasshive.rpc;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.List;
import java.util.concurrent.RejectedExecutionException;

/** What both ends of a connection do: read frames, write them, and count their bytes. */
abstract class Connection extends ChannelInboundHandlerAdapter implements FrameReader.Listener {
    private static final System.Logger LOG = System.getLogger(Connection.class.getName());

    final Agent agent;
    final Channel channel;

    private final FrameReader reader;
    private boolean flushDue;
    private boolean broken;

    Connection(Agent agent, Channel channel) {
        this.agent = agent;
        this.channel = channel;
        this.reader = new FrameReader(agent.settings.maxMessageBytes(), byte[]::new);
    }

    abstract RpcMetrics.Traffic traffic();

    abstract void take(Frame frame, boolean whole) throws ProtocolException;

    @Override
    public final void channelRead(ChannelHandlerContext context, Object bytes) {
        ByteBuf in = (ByteBuf) bytes;
        try {
            if (!broken) {
                reader.read(in, this);
            }
        } catch (ProtocolException e) {
            exceptionCaught(context, e);
        } finally {
            in.release();
        }
    }

    @Override
    public void received(Frame frame, long bytes, boolean whole) throws ProtocolException {
        traffic().received(bytes);
        take(frame, whole);
    }

    @Override
    public final void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        // A peer that goes away is not an error of the link. Its calls report it as they fail.
        if (!broken && (cause instanceof ProtocolException || !(cause instanceof IOException))) {
            traffic().ended(RpcException.Reason.FAILED);
            LOG.log(
                    System.Logger.Level.WARNING,
                    "closing the connection with " + traffic().peer() + ": " + cause);
        }
        broken = true;
        channel.close();
    }

    /**
     * Runs a task on the event loop: at once if the caller is on it. If the loop has stopped, the caller runs the task
     * under this connection's lock.
     */
    final void onLoop(Runnable task) {
        if (channel.eventLoop().inEventLoop()) {
            task.run();
        } else {
            later(task);
        }
    }

    final void later(Runnable task) {
        try {
            channel.eventLoop().execute(task);
        } catch (RejectedExecutionException e) {
            synchronized (this) {
                task.run();
            }
        }
    }

    /**
     * Writes a frame. Call this on the event loop; the frames of one turn share one system call.
     *
     * @param written runs when the socket has taken the frame, or never will
     * @throws OutOfMemoryError before any of the frame is written
     */
    final void send(Frame frame, Runnable written) {
        if (!channel.isActive()) {
            written.run();
            return;
        }
        long bytes = frame.bytes();
        List<ByteBuf> buffers = frame.encode(channel.alloc());
        for (int i = 0; i < buffers.size() - 1; i++) {
            channel.write(buffers.get(i), channel.voidPromise());
        }
        channel.write(buffers.get(buffers.size() - 1)).addListener(write -> {
            if (write.isSuccess()) {
                traffic().sent(bytes);
            }
            written.run();
        });
        if (!flushDue) {
            flushDue = true;
            later(this::flush);
        }
    }

    private void flush() {
        flushDue = false;
        channel.flush();
    }
}
