<nav search_view="search">
  <view name="ueba_triage" default="true" />
  <view name="ueba_case" />
  <view name="ueba_entity" />
  <view name="ueba_watchlist" />
  <view name="ueba_summary" />
  <view name="ueba_models" />
  <view name="ueba_health" />
  <view name="ueba_secrets" />
  <view name="search" />
</nav>
