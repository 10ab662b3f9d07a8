import etl

etl.processor(lambda order: etl.Output(order, to="large" if order["total"] > 1000 else None))
