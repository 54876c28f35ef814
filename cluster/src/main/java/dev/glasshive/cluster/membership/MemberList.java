package dev.glasshive.cluster.membership;

import dev.glasshive.common.Text;
import dev.glasshive.rpc.Agent;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The cluster's members and its leader, as last read from etcd. One thread at a time changes them; any may read. */
public final class MemberList {
    private static final Logger LOG = LoggerFactory.getLogger(MemberList.class);

    private final String selfId;
    private final Agent agent;
    private final Map<String, NodeLink> links = new ConcurrentHashMap<>();
    private volatile String leader = "";
    private volatile boolean leaving;

    public MemberList(String selfId, Agent agent) {
        this.selfId = selfId;
        this.agent = agent;
    }

    public String selfId() {
        return selfId;
    }

    /** Whether this node is handing its models over before it stops. */
    public boolean isLeaving() {
        return leaving;
    }

    public void markLeaving() {
        leaving = true;
    }

    /** Returns null if the node is not a member. */
    public @Nullable NodeLink link(String id) {
        return links.get(id);
    }

    /** Includes this node's link to itself. */
    public Collection<NodeLink> links() {
        return links.values();
    }

    public Stream<NodeLink> others() {
        return links.values().stream().filter(link -> !link.id().equals(selfId));
    }

    /** Whether this node should stand for election. */
    boolean needsLeader() {
        return leader.isEmpty() && !leaving;
    }

    /** Returns null if there is no leader, or it does not answer. */
    public @Nullable NodeLink leaderLink() {
        NodeLink link = links.get(leader);
        return link != null && link.isUsable() ? link : null;
    }

    public void setLeader(String id) {
        if (!id.equals(leader) && !id.isEmpty()) {
            LOG.info("the cluster's leader is {}", Text.quote(id));
        }
        leader = id;
    }

    public void add(Member member) {
        links.put(member.id(), new NodeLink(member, agent));
        LOG.info("the node {} at {} is in the cluster", Text.quote(member.id()), member.address());
    }

    /** Returns false if the node was not a member. */
    public boolean remove(String id) {
        NodeLink link = links.remove(id);
        if (link != null) {
            link.close();
            LOG.info("the node {} has left the cluster", Text.quote(id));
        }
        return link != null;
    }
}
