-- The truth is a report's origin (the first columns of `reports`), its body and its device's
-- description, with the operator's settings and log. `clbench rebuild` derives all else from those.
-- Times are UTC.

CREATE TABLE settings (name VARCHAR PRIMARY KEY, value VARCHAR NOT NULL);

-- A withdrawn report keeps `report` and `report_id` alone, so that it cannot come back.
CREATE TABLE reports (
    report INTEGER NOT NULL,
    report_id UUID PRIMARY KEY,
    received_at TIMESTAMP,
    -- Raised by every change to the row, which is how the statistics notice one.
    revision INTEGER NOT NULL,
    hidden BOOLEAN,
    machine VARCHAR,
    source VARCHAR,
    -- For uploads, the suite version.
    tool_version VARCHAR,
    origin VARCHAR,
    digest BIGINT,
    device_id BIGINT,

    machine_id BIGINT,
    model_id BIGINT,
    pool_id BIGINT,
    cohort_id BIGINT,
    measured_at TIMESTAMP,
    vendor VARCHAR,
    model VARCHAR,
    identifies VARCHAR,
    device_name VARCHAR,
    device_type VARCHAR,
    driver_stack VARCHAR,
    driver_version VARCHAR,
    version_order VARCHAR,
    llvm_version VARCHAR,
    kernel_version VARCHAR,
    os VARCHAR,
    arch VARCHAR,
    on_battery BOOLEAN,
    drifting BOOLEAN,
    -- Why it is outside the default statistics: 'identity_override' or 'unknown_suite'.
    set_aside VARCHAR
);

CREATE VIEW visible_reports AS SELECT * FROM reports WHERE NOT hidden;

-- The record without its id and its device: JSON, compressed with zlib. The envelope is JSON
-- too, and holds what else is needed to make the row in `reports`, which is written later.
CREATE TABLE bodies (
    report INTEGER NOT NULL,
    -- DuckDB would spend most of each checkpoint trying to compress it again.
    body BLOB NOT NULL USING COMPRESSION uncompressed,
    envelope VARCHAR
);

-- Each distinct device once, as JSON.
CREATE TABLE devices (device_id BIGINT NOT NULL, description VARCHAR NOT NULL);

-- The catalogue, with numbers that never change within one file.
CREATE TABLE metrics (
    metric_id SMALLINT NOT NULL,
    metric VARCHAR NOT NULL,
    unit VARCHAR NOT NULL,
    lower_is_better BOOLEAN NOT NULL
);

-- One row for each result of a known metric. Failures and curves have no value.
CREATE TABLE results (
    report INTEGER NOT NULL,
    metric_id SMALLINT NOT NULL,
    status ENUM ('ok', 'unsupported', 'wrong_result', 'build_failed', 'timeout', 'crashed', 'error')
        NOT NULL,
    -- Measurements hardly compress, and unpacking them would slow every scan.
    value DOUBLE USING COMPRESSION uncompressed,
    noisy BOOLEAN NOT NULL,
    -- The reason, if the hardware cannot have done it.
    implausible VARCHAR
);

-- The target is a report's id or a machine. Its latest entry decides.
CREATE TABLE moderation (
    entry INTEGER NOT NULL,
    logged_at TIMESTAMP NOT NULL,
    hidden BOOLEAN NOT NULL,
    target VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);

CREATE VIEW hidden_targets AS
    SELECT target FROM moderation GROUP BY target HAVING arg_max(hidden, entry);
