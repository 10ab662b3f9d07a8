-- What each product has earned, and how much that is for each view of its page.
COPY (
  SELECT v.product, v.views,
    coalesce(sum(s.qty), 0) AS sold,
    round(coalesce(sum(s.cents), 0) / 100.0, 2) AS revenue,
    round(coalesce(sum(s.cents), 0) / 100.0 / v.views, 2) AS per_view
  FROM visits v
  LEFT JOIN sales s ON s.product = v.product
  GROUP BY v.product, v.views
  ORDER BY revenue DESC, v.product
) TO 'out/report.csv' WITH (FORMAT csv, HEADER);
