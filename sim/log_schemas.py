"""The tables of a run: their columns, and the words that fill them."""

import pyarrow as pa

LABEL = pa.dictionary(pa.int16(), pa.string())
_NODE = pa.int32()

SCHEMAS = {
    "nodes": pa.schema(
        {
            "node": _NODE,
            "name": pa.string(),
            "role": LABEL,
            "center": _NODE,
            "x": pa.float64(),
            "y": pa.float64(),
            "attack": LABEL,
            "channel": pa.int16(),
            "power_dbm": pa.float64(),
            "snr_db": pa.float64(),
            "laid_out": pa.bool_(),
        }
    ),
    "edges": pa.schema({"source": _NODE, "target": _NODE}),
    "decisions": pa.schema(
        {
            "slot": pa.int64(),
            "center": _NODE,
            "channel": pa.int16(),
            "rule": LABEL,
            "pu_active": pa.bool_(),
            "declared_busy": pa.bool_(),
            "score": pa.float32(),
        }
    ),
    "trust": pa.schema(
        {
            "slot": pa.int64(),
            "user": _NODE,
            "rule": LABEL,
            "trust": pa.float32(),
            "flagged": pa.bool_(),
        }
    ),
    "reports": pa.schema(
        {
            "slot": pa.int64(),
            "center": _NODE,
            "user": _NODE,
            "channel": pa.int16(),
            "energy": pa.float32(),
            "snr_db": pa.float64(),
            "pu_active": pa.bool_(),
            "covered": pa.bool_(),
            "detector": LABEL,
        }
    ),
    "packets": pa.schema(
        {
            "packet": pa.int64(),
            "flow": pa.int32(),
            "source": _NODE,
            "destination": _NODE,
            "created_s": pa.float64(),
            "finished_s": pa.float64(),
            "hops": pa.int16(),
            "fate": LABEL,
        }
    ),
    "access": pa.schema(
        {"slot": pa.int64(), "user": _NODE}
        | dict.fromkeys(
            (
                "successes",
                "collisions",
                "primary_hits",
                "handoffs",
                "control_frames",
                "control_bytes",
            ),
            pa.int64(),
        )
    ),
    "harm": pa.schema(
        {"slot": pa.int64(), "primary": _NODE, "busy_s": pa.float64(), "harmed_s": pa.float64()}
    ),
    "deals": pa.schema(
        {"deal": pa.int64(), "slot": pa.int64(), "seller": _NODE, "buyer": _NODE}
        | {"channel": pa.int16()}
        | dict.fromkeys(("value", "cost", "price", "paid"), pa.float64())
        | dict.fromkeys(("start_s", "heard_s", "end_s", "used"), pa.float64())
        | {"breached": pa.bool_()}
    ),
    "markets": pa.schema(
        {"slot": pa.int64(), "market": _NODE}
        | dict.fromkeys(("buyers", "deals", "messages"), pa.int64())
        | dict.fromkeys(("welfare", "optimum", "spent", "revenue", "waited_s"), pa.float64())
    ),
    "messages": pa.schema(
        {"slot": pa.int64(), "step": pa.int32(), "sender": _NODE, "receiver": _NODE}
        | {"channel": pa.int16(), "duplicate": pa.bool_(), "kind": LABEL}
        | dict.fromkeys(("price", "sent_s", "arrived_s"), pa.float64())
    ),
    "predictions": pa.schema(
        {"step": pa.int64(), "model": LABEL}
        | dict.fromkeys(("actual", "predicted", "last_value"), pa.float64())
        | {"link": pa.string()}
    ),
    # Only where recorded reports were fused.
    "slots": pa.schema({"slot": pa.int64()}),
    "channels": pa.schema({"channel": pa.int16(), "name": pa.string()}),
}

#: The columns that identify a row, in the order that tables are sorted by.
KEYS = {
    "nodes": ["node"],
    "edges": ["source", "target"],
    "decisions": ["slot", "center", "channel", "rule"],
    "trust": ["slot", "user", "rule"],
    "reports": ["slot", "user", "channel"],
    "packets": ["packet"],
    "access": ["slot", "user"],
    "harm": ["slot", "primary"],
    "deals": ["deal"],
    "markets": ["slot", "market"],
    "messages": ["slot", "step", "sender", "receiver", "channel", "duplicate"],
    "predictions": ["step", "model"],
    "slots": ["slot"],
    "channels": ["channel"],
}

#: How a packet can end. All but the first two are causes of loss.
FATES = (
    *("delivered", "in_flight", "queue_full", "no_route", "retries", "hop_limit"),
    *("node_failed", "black_hole", "grey_hole"),
)
#: What traders say to each other.
MESSAGE_KINDS = (
    *("call", "tell", "quote", "bid", "offer"),
    *("accept", "decline", "grant", "refuse", "ack"),
)
