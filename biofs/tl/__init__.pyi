from ._select import select as select
