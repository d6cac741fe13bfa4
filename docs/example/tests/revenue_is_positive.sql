SELECT * FROM {{ ref('daily_revenue') }} WHERE revenue <= 0
