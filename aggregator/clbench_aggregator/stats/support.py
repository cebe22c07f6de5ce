"""Which extensions each model has under each driver stack and system, and since when."""

from clbench_aggregator.stats.steps import Step

# Sources are joined here: a list of extensions is the driver's word, whatever tool asked.
STEPS = [
    Step(
        "extensions",
        """
        WITH seen AS (
            SELECT model_id, driver_stack, os, driver_version, version_order, device_id,
                   count(*) AS reports
            FROM visible_reports
            WHERE model_id IN (SELECT model_id FROM stale) AND set_aside IS NULL GROUP BY ALL),
        described AS (
            -- As an aggregate, the JSON is read only for these devices, not for all.
            SELECT device_id, any_value(description)->>'extensions' AS names
            FROM devices WHERE device_id IN (SELECT device_id FROM seen)
            GROUP BY device_id HAVING names IS NOT NULL),
        listed AS (
            SELECT *, dense_rank() OVER (ORDER BY model_id, driver_stack, os) AS series,
                   if(version_order IS NOT NULL, dense_rank() OVER (
                       PARTITION BY model_id, driver_stack, os ORDER BY version_order), NULL)
                   AS place
            FROM seen JOIN described USING (device_id)),
        series AS (
            SELECT series, model_id, driver_stack, os,
                   list(version ORDER BY place) FILTER (place IS NOT NULL) AS versions
            FROM (SELECT series, model_id, driver_stack, os, place, min(driver_version) AS version
                  FROM listed GROUP BY ALL)
            GROUP BY ALL),
        sets AS (
            SELECT series, names, min(place) AS first, max(place) AS last, sum(reports) AS reports,
                   min(driver_version) AS unordered
            FROM listed GROUP BY ALL),
        spans AS (
            SELECT series, extension, min(first) AS first, max(last) AS last,
                   sum(reports)::INTEGER AS reports, min(unordered) AS unordered
            FROM (SELECT *, unnest(list_distinct(from_json(names, '["VARCHAR"]'))) AS extension
                  FROM sets)
            GROUP BY ALL)
        SELECT model_id, driver_stack, os, extension, reports,
               coalesce(versions[first], unordered) AS since_version,
               if(first > 1, versions[first - 1], NULL) AS missing_in,
               versions[last + 1] AS dropped_in
        FROM spans JOIN series USING (series)""",
    )
]
